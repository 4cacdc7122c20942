"""What is stored: fields, records, options and the manifest, each declared once."""
