from jostle.cli.app import main

main()
