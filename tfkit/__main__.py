from tfkit.cli.main import main

main()
