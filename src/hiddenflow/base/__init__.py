"""The vocabulary that every layer shares: errors, names, settings, and safe writing and quoting."""
