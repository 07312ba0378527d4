"""Reports: a result folder's tables, as one page, as figure files and as MultiQC content."""
