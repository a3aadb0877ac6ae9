"""Opening, watching and saving the files of a study."""
