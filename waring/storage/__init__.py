"""Results as versioned JSON files."""
