"""GM-PMVC (Zhao, Zhang, Chen, Liu, Li and Hu), with samples in rows. docs/gmpmvc.md has the equations."""
