UPDATE accounts SET town = 'Dundee', changed = '2026-03-03 08:10:00' WHERE account = 'A-102';
INSERT INTO accounts VALUES
  ('A-104', 'Noor Haddad', 'noor@example.org', 'Derby', '2026-03-03 13:08:00');
