// Prints the answer to a query, from the database at JDBC_URL.
public class Ask {
    public static void main(String[] args) throws Exception {
        try (var connection = java.sql.DriverManager.getConnection(System.getenv("JDBC_URL"))) {
            var rows = connection.createStatement().executeQuery(args[0]);
            rows.next();
            System.out.println(rows.getString(1));
        }
    }
}
