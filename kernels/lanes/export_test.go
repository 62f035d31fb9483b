package lanes

import "github.com/mote/mote/internal/ir"

// ShowPasses is [Builder.Dump] for a test that runs each stage.
func (b *Builder) ShowPasses(show func(pass string, p *ir.Program)) { b.show = show }
