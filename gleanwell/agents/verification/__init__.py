"""The verifier: objections to what a config means, and the questions that they become."""
