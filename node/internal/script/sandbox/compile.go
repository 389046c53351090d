package sandbox

import (
	"errors"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

// Program is compiled code, for the machine that compiled it.
type Program struct {
	function *lua.LFunction
}

// Compile compiles source text within a limit on memory. The name starts its error messages.
func (m *Machine) Compile(source, name string, memory int64) (p *Program, err error) {
	m.begin(Limits{Memory: memory})
	defer m.end()
	p = new(Program)
	if m.protect(func(*lua.LState) { p.function, err = m.compile(source, name) }); m.stopped != nil {
		return nil, m.stopped
	}
	return p, err
}

// compile wraps the source as "local <operators> = ...; return function(...) <source> end",
// and runs that, so that the code has the operators as upvalues.
func (m *Machine) compile(source, name string) (f *lua.LFunction, err error) {
	defer func() {
		switch cause := recover(); {
		case m.stopped != nil: // which the parser may have caught
			m.Stop(m.stopped)
		case cause != nil:
			err = fmt.Errorf("%s:%v", name, cause)
		}
	}()
	statements, err := parse.Parse(guardedReader{strings.NewReader(source), m, m.heap()}, name)
	if err != nil {
		return nil, syntaxError(err, source, name)
	}
	main := &ast.FunctionExpr{ParList: &ast.ParList{HasVargs: true}, Stmts: statements}
	main.SetLastLine(1 + strings.Count(source, "\n"))
	(&rewriter{machine: m}).expression(main)
	proto, err := lua.Compile([]ast.Stmt{
		&ast.LocalAssignStmt{Names: operatorNames, Exprs: []ast.Expr{&ast.Comma3Expr{}}},
		&ast.ReturnStmt{Exprs: []ast.Expr{main}},
	}, name)
	if err != nil {
		return nil, syntaxError(err, source, name)
	}
	proto.FunctionPrototypes[0].IsVarArg &^= lua.VarArgNeedsArg // a table for each call, which a chunk does not have
	// An upvalue refers for ever to the stack on which it was made, so that must be one that no run fills.
	return call(m.root, m.root.NewFunctionFromProto(proto), m.operators...).(*lua.LFunction), nil
}

// guardedReader lets the guard stop the parser, whose tree is many times the size of the text.
type guardedReader struct {
	source  *strings.Reader
	machine *Machine
	heap    int64 // before parsing
}

func (r guardedReader) Read(p []byte) (int, error) {
	r.machine.Step()
	// The parser's stack doubles without asking, so there must be room for that beforehand.
	r.machine.Reserve(2 * max(r.machine.heap()-r.heap, 0))
	return r.source.Read(p)
}

func syntaxError(err error, source, name string) error {
	if e, ok := errors.AsType[*parse.Error](err); ok {
		if e.Pos.Line == parse.EOF {
			e.Pos.Line, e.Token = 1+strings.Count(source, "\n"), "<eof>"
		}
		return fmt.Errorf("%s:%d: %s near '%.80s'", name, e.Pos.Line, e.Message, e.Token)
	}
	if e, ok := errors.AsType[*lua.CompileError](err); ok {
		return fmt.Errorf("%s:%d: %s", name, e.Line, e.Message)
	}
	return err
}

// Bytes estimates the program's memory.
func (p *Program) Bytes() int { return protoBytes(p.function.Proto) }

func protoBytes(p *lua.FunctionProto) int {
	bytes := 512 + 4*cap(p.Code) + 8*cap(p.DbgSourcePositions) + 48*cap(p.Constants) + 24*cap(p.DbgCalls) + 48*cap(p.DbgLocals)
	for _, constant := range p.Constants {
		bytes += len(lua.LVAsString(constant))
	}
	for _, inner := range p.FunctionPrototypes {
		bytes += protoBytes(inner)
	}
	return bytes
}
