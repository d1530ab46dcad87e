"""The authoring agents: probe, understanding, instantiation and feedback. The only importer of openai."""
