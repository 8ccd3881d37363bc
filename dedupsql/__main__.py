from dedupsql.interfaces.cli import main

main(prog_name="dedupsql")
