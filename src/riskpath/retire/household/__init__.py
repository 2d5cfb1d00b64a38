"""Plans that wealth alone does not describe: couples, annuities, accounts and tax, and limits on spending."""
