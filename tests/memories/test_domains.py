def test_each_domain_is_given_with_its_newest_live_memory(store, add):
    add("Old", domain="shop")
    newest, below = add("New", domain="shop"), add("Below", domain="shop/billing")
    elsewhere = add("Elsewhere", domain="shopping/shop")
    add("In no domain")
    store.forget(add("Forgotten", domain="shop/search").id)
    store.view(agent="other").add("Private", domain="shop/secret", visibility="agent")
    assert store.domains("shop") == {"shop": newest, "shop/billing": below}
    assert store.domains() == {"shop": newest, "shop/billing": below, "shopping/shop": elsewhere}
