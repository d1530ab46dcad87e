"""The tools with which every driver looks at a site. They find facts, and decide nothing."""
