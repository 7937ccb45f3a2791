from onefold.cli.main import main

main()
