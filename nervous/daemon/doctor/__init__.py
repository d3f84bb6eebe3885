"""The checks of `nervous doctor`. They never take the home's lock, and write nothing but the proofs of the gate."""
