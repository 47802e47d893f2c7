"""What people read: details, throughput and the hand-over report."""
