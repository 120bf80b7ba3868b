"""Priors on partitions and their exact laws."""
