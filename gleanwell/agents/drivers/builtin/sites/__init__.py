"""Plans for whole sites. Each shape has the planner of single lists read its pages, and builds around the result."""
