from banditops.cli.main import main

main()
