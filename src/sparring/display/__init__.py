"""Tables and plots of plain data. They lie this low so that a result can show itself."""
