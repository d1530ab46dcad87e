"""The authoring half: a description, a failed run or an assistant's config becomes a draft. It may use a model."""
