"""A text file is read in each documented encoding, however few of its letters tell which."""

import codecs

import pytest

from sparring import InputError
from sparring.support.files import read_text

TEXTS = ("", "{}", "caf{},1\n", "{0}{0}", '# coding: latin-1\nx = "{}"\n', "0,1\n" * 900 + "{}\n")


@pytest.mark.parametrize(
    ("mark", "encoding", "more"),
    [
        (b"", "cp1252", ""),
        (b"", "utf-8", "\u2212♀日😀"),
        (codecs.BOM_UTF8, "utf-8", "\u2212♀日😀"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\u2212♀日😀"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\u2212♀日😀"),
    ],
)
def test_a_text_with_one_or_two_special_characters_is_read(tmp_path, mark, encoding, more):
    path = tmp_path / "text"
    for text in (text.format(letter) for text in TEXTS for letter in "éÜß€“°½£\xa0" + more):
        path.write_bytes(mark + text.replace("\n", "\r\n").encode(encoding))
        assert read_text(path) == text


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0", b"PK\3\4\x14\0", b"\x81\x8d", b"\0"])
def test_a_binary_file_is_refused(tmp_path, data):
    (tmp_path / "table").write_bytes(data)
    with pytest.raises(InputError, match="is not a text file"):
        read_text(tmp_path / "table")
