"""What every part uses: errors, files, digests, manifests, times, threads and HTTP."""
