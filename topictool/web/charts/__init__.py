"""The charts that files and pages share. Each is a Chart of panels, which one template draws."""
