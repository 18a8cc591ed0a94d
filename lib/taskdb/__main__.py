from taskdb.cli.main import main

main()
