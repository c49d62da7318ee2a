qmgr(1) "Quiver"

# NAME

qmgr - configure the server, queues, nodes, resources and hooks

# SYNOPSIS

*qmgr* [*-a*] [*-e*] [*-n*] [*-z*] [*-c* _command_] [_server_]

# DESCRIPTION

Carries out commands from standard input. A change takes effect at once, and is
stored. Anyone may list and print, except for hooks; *quiver-attributes*(7) says
who may set what.

An _object_ is *server*, *sched*, *queue*, *node*, *resource* or *hook*. _names_
is a list with commas, or *@default* for all. Commands and objects may be
shortened, as in *p s*. Quote a value that holds a blank or a comma.

*create* _object_ _names_ [_attribute_=_value_,...]
	Makes them.

*set* _object_ [_names_] _attribute_=_value_,...
	Sets all of these, or none. *+=* and *-=* edit a list.

*unset* _object_ [_names_] _attribute_,...
	Goes back to the default.

*list*|*print* _object_ [_names_] [_attribute_,...]
	Shows attributes, or the commands that would rebuild the object.

*delete* _object_ [_names_]
	Refused while the object is in use.

*active* _object_ [_names_]
	Names the objects for later commands that name none.

*import*|*export* *hook* _name_ _type_ *default* _file_
	Sets or saves a hook's script (*application/x-python*) or its config file
	(*application/x-config*).

# OPTIONS

*-c* _command_
	Carry this out instead of reading standard input.

*-a*
	Stop at the first error.

*-e*
	Echo each command.

*-n*
	Check the syntax, and change nothing.

*-z*
	Print no errors.

# EXIT STATUS

With *-c*, 1 to 4 for a command that is malformed or a listing that fails, and
PBS's error number modulo 256 for a refused change. Reading standard input, 0
even after an error, unless *-a* or *-n* is given.

# EXAMPLE

```
qmgr -c 'create queue short queue_type=execution, enabled=true, started=true'
qmgr -c 'print server' > site.qmgr
```

# SEE ALSO

*qstart*(1), *pbsnodes*(1), *quiver*(1), *quiver-attributes*(7)

_configuring.md_, _limits.md_, _hooks.md_, in _/usr/share/doc/quiver/docs_
