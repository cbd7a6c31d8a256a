(class name: (_) @name) @class
(module name: (_) @name) @namespace
(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(assignment left: (constant) @name) @variable
(call
  method: (identifier) @_maker
  arguments: (argument_list (simple_symbol) @name @field)
  (#any-of? @_maker "attr_reader" "attr_writer" "attr_accessor"))

(superclass [(constant) (scope_resolution)] @base)
(call
  !receiver
  method: (identifier) @_mixer
  arguments: (argument_list [(constant) (scope_resolution)] @base)
  (#any-of? @_mixer "include" "extend" "prepend"))

(call
  method: (identifier) @_require
  arguments: (argument_list (string) @module @import)
  (#any-of? @_require "require" "require_relative"))

(comment) @comment
