from kubetide_policies.pack import serve

serve()
