"""The benchmark suite's command. See `python benchmarks/run.py --help`, and docs/benchmarks.md."""

if __name__ == "__main__":
    # Not above, since each process that the suite spawns imports this file again.
    from suite.command import main

    main()
