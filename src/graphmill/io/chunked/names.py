"""What GSProcessing calls the files of a chunked graph: a build writes these, and readers look for them."""

METADATA, UPDATED_METADATA = "metadata.json", "updated_row_counts_metadata.json"
METADATA_NAMES = (UPDATED_METADATA, METADATA)  # the preferred one first
LAUNCH_ARGUMENTS = "launch_arguments.json"
SAVED_STATISTICS = "precomputed_transformations.json"
CONFIG_SUFFIX = "_with_transformations.json"
RAW_IDS = "raw_id_mappings"
LABEL_MAPS = "label_maps.json"
BUILD_RECORD = "build_record.json"
