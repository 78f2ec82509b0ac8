"""The pointer network without torch. A test holds it equal to `pointer.Pointer`."""

from sparring.networks.compiled_entities import CompiledEntities
from sparring.networks.fast.entities import UNWEIGHTED, Encoder, Plan, Pool
from sparring.networks.fast.layers import Table
from sparring.networks.fast.layout import Layout
from sparring.networks.pointer_shape import shape_of


class CompiledPointer(CompiledEntities):
    def _plan(self, layout: Layout) -> Plan:
        shape, width = shape_of(self.space, self.architecture), self.architecture.hidden[0]
        encoders = []
        for i, own in enumerate(shape.sets):
            layer = layout.dense(f"encoders.{i}", own.features, width, slots=own.rows, bias=False)
            column = 2 * i * width
            pools = Pool(0, own.leading, column), Pool(own.leading, own.rows, column + width)
            encoders.append(
                Encoder(layer, Table(0, 0), own.rows, 0, own.start, 0, UNWEIGHTED, pools)
            )
        scored = [
            (f"heads.{number}", encoders[i], encoders[i].slots)
            for number, i in enumerate(shape.targets)
        ]
        return self._above(tuple(encoders), shape.fields, shape.plain, scored)
