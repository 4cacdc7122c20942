"""TFDV statistics and anomalies, the vision checks, and the HTML report."""
