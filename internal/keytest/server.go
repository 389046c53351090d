package keytest

import "github.com/grapevine-pubsub/grapevine/internal/redistest"

// These need a whole server. Redis notices a timeout only at its next tick, so give it a high --hz.
var _ = register("timeouts", family{
	outsideKeys: true,
	templates: []string{
		"!BLPOP|BRPOP list+ 0.002",
		"!BZPOPMIN|BZPOPMAX zset+ 0.002",
		"!BLMOVE,list,list,side,side|BRPOPLPUSH,list,list 0.002",
		"!BLMPOP,0.002,2,list,list,side|BZMPOP,0.002,2,zset,zset,extreme COUNT,index?",
	},
})

var _ = register("memory", family{
	outsideKeys: true,
	templates:   []string{"MEMORY USAGE key SAMPLES,index?"},
	normalizers: map[string]func([]string, redistest.Frame) string{
		"MEMORY": func(_ []string, reply redistest.Frame) string {
			if reply.Type == ':' {
				return "a size"
			}
			return reply.String()
		},
	},
})
