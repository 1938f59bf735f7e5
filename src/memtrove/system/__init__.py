"""What the process and its operating system provide: files, locks, threads, forks, logs, git."""
