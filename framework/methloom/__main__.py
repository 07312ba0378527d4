from methloom.cli import main

main()
