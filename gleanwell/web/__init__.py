"""The one door to the network: bounds, robots.txt, pacing, retries and the browser."""
