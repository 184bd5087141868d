"""What users write: jobs, pipelines, options and the values that they carry."""
