"""What a study is asked to do, from presets, files and the command line."""
