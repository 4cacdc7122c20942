"""What users would write instead, given their best settings."""
