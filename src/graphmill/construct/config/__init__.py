"""A build config, in GSProcessing's own format or GConstruct's, checked and turned into a `Plan`."""
