"""The HTML report and the SVG chart of trends."""
