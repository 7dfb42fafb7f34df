// The ipsm program.
#include "cli/cli.h"

int main(int argc, char **argv)
{
    cli_program program = cli_ipsm();
    return cli_main(&program, argc, argv);
}
