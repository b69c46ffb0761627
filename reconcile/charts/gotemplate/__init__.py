"""Go templates with Sprig, as the chart engine runs them. Only this package uses gotpl, for Sprig's functions."""
