from registra.cli.main import main

main()
