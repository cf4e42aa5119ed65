"""From files to `Contents`: what each holds, under the file's own names and in its own units."""
