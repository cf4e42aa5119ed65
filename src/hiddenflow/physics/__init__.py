"""What holds for a flow: equations, coordinates, fluid, domain, boundaries and scales."""
