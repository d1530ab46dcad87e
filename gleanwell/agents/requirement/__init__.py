"""The requirement agent: a description and a site → a Requirement and a Plan."""
