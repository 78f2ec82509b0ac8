"""What any layer may use: errors, names, settings, files, the compile cache and time limits."""
