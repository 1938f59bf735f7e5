"""Finding memories. `pipeline.search` lists the stages."""
