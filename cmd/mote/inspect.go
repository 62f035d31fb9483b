package main

import "context"

// inspectCommand serves the Python package, which names a fit's dimensions and gathers its data for ArviZ.
type inspectCommand struct{ modelFlags }

func (c *inspectCommand) Run(ctx context.Context, g *globals) error {
	declarations, data, err := c.job(g).Inspect(ctx)
	if err != nil {
		return err
	}
	for name, v := range data {
		if g.caller != nil && len(v.Values) > 0 {
			g.caller.Array(name, v.Values, v.Shape...)
		}
	}
	return g.report(map[string]any{"declarations": declarations}, "The model's text has no mistake.")
}
